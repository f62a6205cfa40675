<author lang="ar">
	<documents>
		<document><![CDATA[الهلال اليوم قدم مباراة ما تنسى]]></document>
		<document><![CDATA[وش ذا الحر في الرياض يا شباب]]></document>
		<document><![CDATA[@made_up_two ابشر يا أخوي الحين أجيك]]></document>
		<document><![CDATA[أبغى إجازة أسبوع وأروح البر مع الربع]]></document>
		<document><![CDATA[الدوام بكرة وأنا للحين سهران في الاستراحة]]></document>
		<document><![CDATA[زحمة جدة ما لها حل والله]]></document>
		<document><![CDATA[مدرب النصر لازم يغير الخطة]]></document>
		<document><![CDATA[قهوة وتمر بعد المغرب، وش تبي أكثر]]></document>
	</documents>
</author>
