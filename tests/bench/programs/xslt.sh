# shellcheck shell=sh
# programs: /usr/bin/xsltproc
# packages: xsltproc
sheet() { echo "<x:stylesheet version='1.0' xmlns:x='http://www.w3.org/1999/XSL/Transform'>$1</x:stylesheet>"; }
prepare() {
  generate xml 1 20000 >train.xml
  generate xml 2 30000 >test.xml
  sheet '<x:template match="@*|node()"><x:copy><x:apply-templates select="@*|node()"/></x:copy></x:template>
    <x:template match="price[. &gt; 500]"><dear value="{. * 2}"><x:value-of select="../name"/></dear></x:template>' >train.xsl
  sheet '<x:output method="html"/><x:template match="/"><table><x:for-each select="//item[contains(note, &quot;e&quot;)]"><x:sort select="name"/>
    <tr class="{@kind}"><td><x:value-of select="concat(position(), substring(name, 2))"/></td><x:if test="price mod 2"><x:copy-of select="note"/></x:if></tr>
    </x:for-each></table></x:template>' >test.xsl
}
train() { /usr/bin/xsltproc --nonet train.xsl train.xml; }
measure() { /usr/bin/xsltproc --nonet test.xsl test.xml; }
