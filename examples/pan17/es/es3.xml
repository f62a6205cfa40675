<author lang="es">
	<documents>
		<document><![CDATA[Dos horas en el tráfico de la CDMX, ya ni modo 😭]]></document>
		<document><![CDATA[@made_up_one ay amiga qué padre, te quiero muchísimo 💕]]></document>
		<document><![CDATA[Mi mamá hizo chilaquiles y ya se me olvidó la dieta]]></document>
		<document><![CDATA[Neta estoy enamorada de Oaxaca, qué bonito es México]]></document>
		<document><![CDATA[Ahorita no puedo, estoy ocupada viendo dormir a mi gatita]]></document>
		<document><![CDATA[Mi novio dice que la salsa no pica. Sí pica.]]></document>
		<document><![CDATA[Emocionada porque mañana veo a mis hermanas en Guadalajara 😍]]></document>
		<document><![CDATA[Se me antojaron unos tacos al pastor a medianoche]]></document>
	</documents>
</author>
