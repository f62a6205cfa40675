<author lang="pt">
	<documents>
		<document><![CDATA[O comboio para o Porto voltou a atrasar-se, que seca 😩]]></document>
		<document><![CDATA[@made_up_one obrigada, querida, és a maior ❤️]]></document>
		<document><![CDATA[Estou a fazer o pequeno-almoço e já estou cansada]]></document>
		<document><![CDATA[Deixei o telemóvel no autocarro, que bom]]></document>
		<document><![CDATA[Tens de ver esta série, é mesmo gira]]></document>
		<document><![CDATA[A minha mãe mandou-me bué comida para a semana]]></document>
		<document><![CDATA[Amanhã vou às compras com as miúdas 😍]]></document>
		<document><![CDATA[Sozinha em casa, de pijama, tão bom]]></document>
	</documents>
</author>
