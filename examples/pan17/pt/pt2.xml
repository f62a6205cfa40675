<author lang="pt">
	<documents>
		<document><![CDATA[Perdi o ônibus de novo, mano, não é possível kkkk]]></document>
		<document><![CDATA[@made_up_two valeu cara, obrigado mesmo]]></document>
		<document><![CDATA[Tô assistindo o jogo e o goleiro tá dormindo]]></document>
		<document><![CDATA[Alguém sabe onde conserta tela de celular aqui perto?]]></document>
		<document><![CDATA[Churrasco no domingo, vc leva a cerveja]]></document>
		<document><![CDATA[Meu time não ganha uma, tô cansado já]]></document>
		<document><![CDATA[Café da manhã: pão de queijo e mais nada]]></document>
		<document><![CDATA[A gente vai jogar bola hoje ou não vai?]]></document>
	</documents>
</author>
