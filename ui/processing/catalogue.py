"""Where each algorithm is listed in the toolbox, and the words that find it."""

#: Group id, which also names its icon -> title.
GROUPS = {
    "mapping": "Train and map",
    "spectra": "Prepare spectra",
    "assessment": "Assess and report",
    "studies": "Compare methods",
    "examples": "Whole jobs",
}

#: Algorithm id -> group id and search tags.
ENTRIES = {
    "train": ("mapping", "fit,model,supervised,random forest,svm,library"),
    "classify": ("mapping", "map,predict,raster,image,probability"),
    "predictspectra": ("mapping", "table,library,label,spectrometer"),
    "batchclassify": ("mapping", "many,folder,cluster,dask,tiles"),
    "collectspectra": ("spectra", "asd,svc,sed,envi,library,import,extract"),
    "addnoise": ("spectra", "simulate,snr,degrade"),
    "selectbands": ("spectra", "features,wavelengths,boruta,pca,lda,importance"),
    "samplevalidation": ("assessment", "stratified,random,points,reference"),
    "assess": ("assessment", "accuracy,confusion,error matrix,kappa,area,hectares"),
    "infestation": ("assessment", "change,trend,zones,hectares,biocontrol"),
    "compare": ("studies", "benchmark,classifiers,mcnemar"),
    "noisestudy": ("studies", "robustness,snr,simulate"),
    "demo": ("examples", "sample,example,tutorial,water hyacinth"),
}
