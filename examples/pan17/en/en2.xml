<author lang="en">
	<documents>
		<document><![CDATA[Minus 28 in Winnipeg and the truck started first try. Good truck.]]></document>
		<document><![CDATA[Leafs up by three going into the third. I have seen this game before. #NHL]]></document>
		<document><![CDATA[@made_up_two that goalie stole the series, no argument from me bud]]></document>
		<document><![CDATA[Shovelled the neighbour's driveway, got paid in beer]]></document>
		<document><![CDATA[Double double and a six hour drive to Toronto. Let's go]]></document>
		<document><![CDATA[My wife says the backyard rink is big enough. It is not regulation. https://example.org/b]]></document>
		<document><![CDATA[Ottawa has a new budget and the same old potholes #cdnpoli]]></document>
		<document><![CDATA[Jays need two more arms in the bullpen, simple as that]]></document>
		<document><![CDATA[Beer league final tonight. Knees are listed as day to day]]></document>
		<document><![CDATA[Calgary to Vancouver by train is the best trip in Canada, man]]></document>
	</documents>
</author>
