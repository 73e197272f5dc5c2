<qgis version="3.22" styleCategories="Symbology"><pipe><rasterrenderer type="paletted" band="1" opacity="1"><colorPalette>
<paletteEntry value="1" label="Bank" color="#e69f00" alpha="255"/>
<paletteEntry value="2" label="Healthy" color="#009e73" alpha="255"/>
<paletteEntry value="3" label="Infested" color="#d55e00" alpha="255"/>
<paletteEntry value="4" label="Water" color="#0072b2" alpha="255"/>
</colorPalette></rasterrenderer></pipe></qgis>
