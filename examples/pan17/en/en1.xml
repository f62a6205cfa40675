<author lang="en">
	<documents>
		<document><![CDATA[Rail replacement bus again. Lovely. Absolutely lovely. #London]]></document>
		<document><![CDATA[My mum has sent me a photo of her new kettle with no explanation xx]]></document>
		<document><![CDATA[@made_up_one oh my god congratulations!! So so happy for you both 😍😍]]></document>
		<document><![CDATA[Three cups of tea before nine and I still can't find my favourite cardigan]]></document>
		<document><![CDATA[Gorgeous walk along the canal in Leeds this morning, my hair did not survive it]]></document>
		<document><![CDATA[Can't stop crying at the baking final, send biscuits 😭]]></document>
		<document><![CDATA[Huge thanks to the lovely NHS nurses who looked after my nan today ❤️]]></document>
		<document><![CDATA[My sister and I have booked Cornwall for the bank holiday. It will rain. https://example.org/a]]></document>
		<document><![CDATA[Whilst I love my flat, I do not love the £90 boiler call-out]]></document>
		<document><![CDATA[Girls' night cancelled, pyjamas on, honestly thrilled x]]></document>
	</documents>
</author>
