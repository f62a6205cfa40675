<author lang="es">
	<documents>
		<document><![CDATA[Madrid a cuarenta grados y yo sin ventilador, qué maravilla 😩]]></document>
		<document><![CDATA[@made_up_one ay tía, muchísimas gracias, os quiero un montón ❤️]]></document>
		<document><![CDATA[Estoy agotada, pero el piso ya tiene cortinas]]></document>
		<document><![CDATA[¿Vosotras también lloráis con los anuncios o soy yo sola?]]></document>
		<document><![CDATA[Mi madre me ha mandado croquetas por correo desde Sevilla]]></document>
		<document><![CDATA[He perdido el móvil y lo he encontrado en la nevera. Vale.]]></document>
		<document><![CDATA[Qué ganas de veros el finde en Barcelona, guapas 😍]]></document>
		<document><![CDATA[Contenta y nerviosa: mañana empiezo en el curro nuevo]]></document>
	</documents>
</author>
