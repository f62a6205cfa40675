<author lang="ar">
	<documents>
		<document><![CDATA[شو حلو الصبح ببيروت مع فنجان قهوة 😍]]></document>
		<document><![CDATA[@made_up_one حبيبتي كتير اشتقتلك ❤️]]></document>
		<document><![CDATA[ماما عملت تبولة وأنا هلق مبسوطة كتير]]></document>
		<document><![CDATA[بدي نام بس عندي امتحان بكرا 😭]]></document>
		<document><![CDATA[ليش هيك الطقس بعمّان اليوم]]></document>
		<document><![CDATA[رايحة مع أختي عالسوق وما بعرف شو بدي اشتري]]></document>
		<document><![CDATA[تعبانة كتير بس النهار كان منيح]]></document>
		<document><![CDATA[صديقتي خطبت وأنا عم ببكي من الفرح 💕]]></document>
	</documents>
</author>
