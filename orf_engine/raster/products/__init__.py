"""Providers' products, read as they are delivered.

A new kind of product is a module here, with a line in one of these two lists.
"""

from . import dlr, emit, landsat, neon, planetscope, prisma, sentinel2, tanager

#: Products of several files, which are known by the files' names.
PRODUCTS = (sentinel2.PRODUCT, landsat.PRODUCT, dlr.PRODUCT, planetscope.COMPOSITE, planetscope.PRODUCT)
#: Products in one HDF5 file, which are known by its content. Each reader returns None for the files of others.
HDF_READERS = (emit.read, neon.read, prisma.read, tanager.read)
