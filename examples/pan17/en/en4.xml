<author lang="en">
	<documents>
		<document><![CDATA[Grand soft day in Galway, only soaked through twice]]></document>
		<document><![CDATA[@made_up_two ah here, that was never a free. Ref had a shocker #GAA]]></document>
		<document><![CDATA[Few pints with the lads after training, great craic altogether]]></document>
		<document><![CDATA[Dublin traffic would put years on you]]></document>
		<document><![CDATA[Munster pack were immense tonight. Some win]]></document>
		<document><![CDATA[The brother has bought a drone. The neighbours' cattle are not impressed]]></document>
		<document><![CDATA[Fair play to Mayo, sure there's always next year]]></document>
		<document><![CDATA[Two hours on the bus to Cork and the wifi lasted four minutes]]></document>
		<document><![CDATA[RTE showing the match at last. About time lads https://example.org/d]]></document>
		<document><![CDATA[Best hurling I've seen in Ireland in ten years, what a game]]></document>
	</documents>
</author>
