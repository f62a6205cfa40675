<author lang="ar">
	<documents>
		<document><![CDATA[الأهلي لعب ماتش جامد أوي النهارده]]></document>
		<document><![CDATA[الزحمة في القاهرة مش طبيعية يا جدعان]]></document>
		<document><![CDATA[@made_up_two يا عم انت مش فاهم حاجة في الكورة]]></document>
		<document><![CDATA[عايز أروح إسكندرية بس مفيش أجازة]]></document>
		<document><![CDATA[الحكم ده كان بيتفرج على ماتش تاني ولا إيه]]></document>
		<document><![CDATA[قاعد على القهوة مع صحابي ومستني الشوط التاني]]></document>
		<document><![CDATA[مفيش أحلى من كشري مصر بعد الشغل]]></document>
		<document><![CDATA[دلوقتي بس عرفت ليه الزمالك غيّر المدرب]]></document>
	</documents>
</author>
