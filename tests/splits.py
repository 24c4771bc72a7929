"""Threads whose split is known: two opposite views of one subject. Written for these tests."""

SPLITS = {
    "library": (
        [
            "Closing the library is a terrible mistake that will hurt children for years.",
            "The library must stay open, since many families cannot afford to buy books.",
            "Our library is the heart of the town and the council should protect it.",
            "Keep the library open, because pensioners go there for warmth and company.",
            "Students need the library as a quiet place to study, so it has to be saved.",
            "A town without a library is a poorer place, and I oppose this closure.",
        ],
        [
            "The library is empty most days and closing it is a sensible way to save money.",
            "Nobody uses the library any more, so the council is right to shut it down.",
            "Libraries are obsolete now that every book can be found on the internet.",
            "Taxpayers should not keep paying for a library that hardly anyone visits.",
            "Shut the library and spend the money on something that people really use.",
            "An unused library is a waste of public money and it ought to be closed.",
            "The council cannot afford an old library building that stands empty all week.",
            "Everyone reads online these days, which makes the library a needless expense.",
            "Closing the library makes financial sense when so few residents borrow books.",
        ],
    ),
    "wind": (
        [
            "The wind farm is great news, because clean energy is what this region needs.",
            "I fully support the wind farm, as it will cut our carbon emissions.",
            "Wind power is cheap and clean, so the new turbines are very welcome.",
            "Building the wind farm is the right choice for the climate and for our children.",
            "More wind turbines mean cleaner air and lower electricity bills for everyone.",
        ],
        [
            "The wind farm will ruin the landscape and should never have been approved.",
            "Wind turbines are ugly and they will spoil the view from our hills.",
            "I am against the wind farm, because the turbines are a noisy eyesore.",
            "Giant turbines will destroy the beauty of the countryside around the village.",
            "Nobody wants to look at hideous wind turbines on an unspoilt moor.",
            "The wind farm is a blot on the landscape and will drive the tourists away.",
            "Putting huge turbines on the ridge wrecks the finest scenery in the county.",
            "Our peaceful valley will be spoiled forever by the noise and sight of turbines.",
        ],
    ),
    "uniforms": (
        [
            "School uniforms are a good idea because they make all the pupils equal.",
            "A uniform stops children from being bullied over the clothes that they wear.",
            "Uniforms give pupils a sense of pride and belonging in their school.",
            "I support school uniforms, as rich and poor children then look the same.",
            "Wearing a uniform improves discipline and helps students to focus on lessons.",
        ],
        [
            "School uniforms are far too expensive for families on a low income.",
            "Parents cannot afford the overpriced blazers that the school forces them to buy.",
            "The cost of a school uniform is an unfair burden on poor families.",
            "Compulsory uniforms are a rip-off that costs parents hundreds every year.",
            "Scrap the uniform, because many households struggle to pay for it.",
            "Buying new school uniforms each autumn pushes some parents into debt.",
            "Uniform prices are outrageous and families should not be made to pay them.",
        ],
    ),
    "peaje": (
        [
            "El peaje urbano es una gran idea porque reducirá la contaminación del centro.",
            "Apoyo el peaje, ya que con menos coches respiraremos un aire más limpio.",
            "Cobrar por entrar en coche al centro hará la ciudad más sana y tranquila.",
            "El peaje traerá menos tráfico y menos humo a las calles del centro.",
            "Gracias al peaje tendremos una ciudad con menos ruido y menos atascos.",
        ],
        [
            "El peaje es un impuesto injusto que castiga a los trabajadores más pobres.",
            "Las familias humildes no pueden pagar un peaje todos los días para ir a trabajar.",
            "El ayuntamiento solo quiere sacarnos más dinero con este peaje abusivo.",
            "Con el peaje solo los ricos podrán entrar en coche, y eso es injusto.",
            "Otro impuesto más para la gente trabajadora que apenas llega a fin de mes.",
            "El peaje es un robo a quienes ganan poco y necesitan el coche para trabajar.",
            "Pagar el peaje cada mañana arruinará a muchos obreros con sueldos bajos.",
        ],
    ),
}


def split_thread(liked, unliked):
    """Ids start with L for the view with many likes and with U for the other."""
    return [
        *({"id": f"L{n}", "text": text, "likes": 90 - 9 * n} for n, text in enumerate(liked)),
        *({"id": f"U{n}", "text": text, "likes": n % 3} for n, text in enumerate(unliked)),
    ]
