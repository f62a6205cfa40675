<author lang="es">
	<documents>
		<document><![CDATA[Che, qué partido jugó Boca anoche, una locura]]></document>
		<document><![CDATA[@made_up_two vos no entendés nada de fútbol, dejate de joder jajaja]]></document>
		<document><![CDATA[Asado con los pibes el domingo, no se negocia]]></document>
		<document><![CDATA[Otra vez paro de subte en Buenos Aires. Llego re tarde al laburo]]></document>
		<document><![CDATA[Ese penal no lo cobra nadie, el árbitro es un desastre]]></document>
		<document><![CDATA[Mate, facturas y la Selección. Qué más querés]]></document>
		<document><![CDATA[Estoy cansado de que el bondi pase lleno, loco]]></document>
		<document><![CDATA[Mi viejo sigue diciendo que River jugaba mejor antes https://example.org/e]]></document>
	</documents>
</author>
