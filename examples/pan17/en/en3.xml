<author lang="en">
	<documents>
		<document><![CDATA[41 degrees in Melbourne and my makeup has left the building 😩]]></document>
		<document><![CDATA[@made_up_one thank you lovely!! See you Saturday arvo xx]]></document>
		<document><![CDATA[A magpie followed me all the way to uni. We are not friends]]></document>
		<document><![CDATA[Mum's pavlova is the only reason I fly home to Brisbane]]></document>
		<document><![CDATA[So excited for my best friend's wedding, I've cried twice already 💕]]></document>
		<document><![CDATA[Sydney rent is heaps cute if you never plan to eat again]]></document>
		<document><![CDATA[Took my daughter to the beach and brought most of it home in the ute]]></document>
		<document><![CDATA[Reading on the tram and missed my stop. Worth it, beautiful book]]></document>
		<document><![CDATA[Brekkie with the girls, then Bunnings. Peak Australia https://example.org/c]]></document>
		<document><![CDATA[Who do I talk to about the price of avocados #auspol]]></document>
	</documents>
</author>
