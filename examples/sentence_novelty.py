"""Flags the sentences that are off the topic of a reference set, by their distance to its hull.

It needs sentence-transformers, which downloads the model. The sentences, and their division into
on and off topic, are model-written.
"""

from sentence_transformers import SentenceTransformer

import hullscope

COOKING = [
    "Simmer the tomato sauce until it thickens.",
    "Chop the onions finely and fry them in butter.",
    "Let the dough rise for an hour in a warm place.",
    "Roast the chicken until its skin is crisp.",
    "Whisk the eggs with sugar until they turn pale.",
    "Boil the pasta in plenty of salted water.",
    "Rinse the rice before you steam it.",
    "Sear the steak in a very hot pan.",
    "Season the soup with salt and black pepper.",
    "Bake the cake until a skewer comes out clean.",
    "Toss the salad with olive oil and lemon juice.",
    "Marinate the pork overnight in soy sauce and ginger.",
    "Peel the potatoes and cut them into cubes.",
    "Melt the chocolate over a pan of hot water.",
    "Grill the salmon for four minutes on each side.",
    "Stir the stock into the risotto a ladle at a time.",
    "Toast the spices in a dry pan, then grind them.",
    "Knead the bread dough until it is smooth.",
    "Soak the beans overnight and cook them slowly.",
    "Add the garlic and cook it for one more minute.",
    "Fold the flour gently into the batter.",
    "Sprinkle grated cheese on top before serving.",
    "Blanch the broccoli and cool it in iced water.",
    "Braise the beef in red wine for three hours.",
    "Roll out the pastry and line the tin with it.",
    "Fry the mushrooms until they are golden.",
    "Blend the cooked vegetables into a smooth soup.",
    "Let the meat rest before you slice it.",
    "Whip the cream and spread it over the cake.",
    "Roast the carrots with honey and thyme.",
    "Poach the eggs in barely simmering water.",
    "Drain the noodles and toss them with sesame oil.",
    "Preheat the oven and grease a baking tray.",
    "Garnish the curry with fresh coriander.",
    "Caramelise the onions slowly over a low heat.",
    "Mash the potatoes with warm milk and butter.",
    "Coat the fish in breadcrumbs and fry it.",
    "Taste the sauce and add vinegar if it is too sweet.",
    "Bake the biscuits until their edges brown.",
    "Slice the apples and stew them with cinnamon.",
]
ON_TOPIC = [
    "Fry the leeks in butter until they soften.",
    "Leave the stew to simmer for two hours.",
    "Bake the bread until the crust is brown.",
    "Season the lamb and roast it with potatoes.",
]
OFF_TOPIC = [
    "The central bank raised interest rates again.",
    "My laptop no longer connects to the network.",
    "The goalkeeper saved a penalty in the final.",
    "Astronomers have found a planet with two suns.",
]

model = SentenceTransformer("sentence-transformers/all-MiniLM-L6-v2")
reference = hullscope.Reference(model.encode(COOKING, convert_to_tensor=True))

# In 384 dimensions every new sentence is outside the hull, so what matters is how far outside. A
# quantile of 0.95 is as far as the farthest twentieth of the reference's own sentences.
queries = ON_TOPIC + OFF_TOPIC
novelty = reference.novelty(model.encode(queries, convert_to_tensor=True))

print("          quantile  distance")
for sentence, quantile, distance in zip(queries, novelty.quantiles, novelty.distances, strict=True):
    verdict = "novel" if quantile > 0.95 else "familiar"
    print(f"{verdict:<10}{quantile:8.2f}{distance:10.2f}  {sentence}")
