"""Pretrained pipelines for text, images and speech. It downloads five small models."""

import json

import numpy as np
from PIL import Image
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer, pipeline, set_seed

set_seed(0)
figures = {}

writer = pipeline("text-generation", "distilbert/distilgpt2")
written = writer("The river", max_new_tokens=8, do_sample=True, return_tensors=True)
figures["generated"] = written[0]["generated_token_ids"]

guesses = pipeline("fill-mask", "distilbert/distilbert-base-uncased")("Bread is made of [MASK].")
figures["masks"] = [number for guess in guesses for number in (guess["token"], guess["score"])]

name = "google-t5/t5-small"
words = AutoTokenizer.from_pretrained(name)("translate English to German: Hi.", return_tensors="pt")
translator = AutoModelForSeq2SeqLM.from_pretrained(name)
figures["translated"] = translator.generate(**words, num_beams=2, max_new_tokens=6)[0].tolist()

ramp = np.indices((120, 160)).sum(0)[..., None] * [1, 2, 3] % 256
seen = pipeline("image-classification", "microsoft/resnet-50")(
    Image.fromarray(ramp.astype("uint8"))
)
figures["classes"] = [guess["score"] for guess in seen]

tone = np.sin(np.arange(16000, dtype="float32") ** 1.2 / 40)
listener = pipeline("automatic-speech-recognition", "openai/whisper-tiny")
decoding = {"max_new_tokens": 6, "num_beams": 1}
heard = listener(tone, return_timestamps="word", generate_kwargs=decoding)
figures["heard"] = list(heard["text"].encode())
print(json.dumps(figures))
