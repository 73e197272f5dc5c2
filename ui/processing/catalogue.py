"""Where each algorithm is listed in the toolbox, and the words that find it."""

from typing import NamedTuple


class Group(NamedTuple):
    """A branch of the toolbox."""

    title: str
    icon: str


MAPPING = Group("Train and map", "mapping")
SPECTRA = Group("Prepare spectra", "spectra")
ASSESSMENT = Group("Assess and report", "assessment")
STUDIES = Group("Compare methods", "studies")
EXAMPLES = Group("Whole jobs", "examples")

#: Algorithm id -> group and search tags.
ENTRIES = {
    "train": (MAPPING, "fit,model,supervised,random forest,svm,library"),
    "classify": (MAPPING, "map,predict,raster,image,probability"),
    "predictspectra": (MAPPING, "table,library,label,spectrometer"),
    "batchclassify": (MAPPING, "many,folder,cluster,dask,tiles"),
    "collectspectra": (SPECTRA, "asd,svc,sed,envi,library,import,extract"),
    "addnoise": (SPECTRA, "simulate,snr,degrade"),
    "selectbands": (SPECTRA, "features,wavelengths,boruta,pca,lda,importance"),
    "samplevalidation": (ASSESSMENT, "stratified,random,points,reference"),
    "assess": (ASSESSMENT, "accuracy,confusion,error matrix,kappa,area,hectares"),
    "infestation": (ASSESSMENT, "change,trend,zones,hectares,biocontrol"),
    "compare": (STUDIES, "benchmark,classifiers,mcnemar"),
    "noisestudy": (STUDIES, "robustness,snr,simulate"),
    "demo": (EXAMPLES, "sample,example,tutorial,water hyacinth"),
}
