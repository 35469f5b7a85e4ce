"""sentence-transformers: embeddings, a search and a step of training. It downloads one model."""

import json

import torch
from sentence_transformers import SentenceTransformer, util
from sentence_transformers.sentence_transformer.losses import MultipleNegativesRankingLoss

model = SentenceTransformer("sentence-transformers/all-MiniLM-L6-v2", device="cpu")
questions = ["Where do bees live?", "What makes bread rise?", "How far is the moon?"]
answers = ["In a hive.", "Yeast gives off gas.", "About 384,000 km away."]
asked, known = model.encode(questions, convert_to_tensor=True), model.encode(answers)
figures = {
    "embedding": asked[0, :8].tolist(),
    "similarities": model.similarity(asked, known).flatten().tolist(),
    "hits": [hits[0]["corpus_id"] for hits in util.semantic_search(asked, known, top_k=1)],
    "pairs": [n for pair in util.paraphrase_mining(model, questions + answers)[:2] for n in pair],
}

torch.manual_seed(0)
loss = MultipleNegativesRankingLoss(model.train(), scale=2)
value = loss([model.preprocess(questions), model.preprocess(answers)], None)
value.backward()
figures["step"] = [value.item(), torch.nn.utils.clip_grad_norm_(model.parameters(), 1).item()]
model.save("saved")
figures["reloaded"] = SentenceTransformer("saved").encode(questions[0])[:4].tolist()
print(json.dumps(figures))
