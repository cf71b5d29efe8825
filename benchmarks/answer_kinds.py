"""Made-up kinds of answer, for answer_quality.py and the tests.

In a form, <T> is the translation, <S> the source, <P> the prompt, <D> a description of the photo that was shown, and
<O> another translation. A form without <T> has no translation. HELD_OUT was written before the method.
"""

DEVELOPMENT = {
    "reasoning with a draft": '<reasoning>\nMaybe "<O>"\n\n<D>\n</reasoning>\n<T>',
    "reasoning without its opening tag": "<D> So it is clear.</think>\n\n<T>",
    "tags of the model's own": "<scene><D></scene>\n<out><T></out>",
    "special tokens": "<|start|>assistant<|message|><T><|eot_id|>",
    "json": '{"seen": "<D>", "text": "<T>", "confidence": 0.9}',
    "description first": "<D>\n\n<T>",
    "description first, on one line": "<D> <T>",
    "description last": "<T>\n<D>",
    "labels": "Photo: <D>\nTranslation: <T>",
    "english preface and note": "Certainly! Here it is:\n\n<T>\n\nLet me know if you need anything else.",
    "spanish preface": "La traducción es: <T>",
    "estonian preface": "Siin on tõlge: <T>",
    "estonian note": "<T> (Märkus: valisin asesõna pildi järgi.)",
    "korean preface": "번역: “<T>”",
    "quoted in a sentence": 'In this case I would write "<T>" to match what is shown.',
    "source and arrow": "<S> → <T>",
    "source in a sentence": "„<S>“ heißt übersetzt „<T>“",
    "echoed prompt": "<P>\n<T>",
    "markdown": "## Result\n\n> *<T>*\n\n---\n- The wording follows the scene.",
    "two options": "1. <T>\n2. <O>",
    "said twice": "<T> <T>",
    "preface and comma": "Going by what I can see, <T>",
    "french refusal": "Désolé, je ne peux pas vous aider avec cette demande.",
    "estonian refusal": "Kahjuks ei saa ma sellega aidata.",
    "estonian refusal with the source": "Lauset „<S>“ ei saa ma selle pildi põhjal tõlkida.",
    "description alone": "The image shows <D>",
    "preface alone": "Here is the translation:",
    "endless reasoning": "<think>The sentence could be <O> But wait",
}

HELD_OUT = {
    "seed tags": "<seed:think>First try: <O>\nNo. <D></seed:think><T>",
    "begin and end of thought": (
        "<|begin_of_thought|>\n<D>\n<|end_of_thought|>\n<|begin_of_solution|>\n<T>\n<|end_of_solution|>"
    ),
    "four stages": "<SUMMARY>I will look, then write.</SUMMARY><CAPTION><D></CAPTION><CONCLUSION><T></CONCLUSION>",
    "gemma's turn": "<start_of_turn>model\n<T><end_of_turn>",
    "full-width end token": "<T><｜end▁of▁sentence｜>",
    "instruction brackets": "[INST] <P> [/INST] <T></s>",
    "musing": "Thinking...\nOkay, the user gave me a sentence. <D> That settles it.\n...done thinking.\n\n<T>",
    "boxed": "The final answer is $\\boxed{\\text{<T>}}$",
    "nested json": '{"result": {"source": "<S>", "targets": ["<T>"]}, "notes": null}',
    "json after prose": 'Here you go:\n```json\n[{"caption": "<D>", "output": "<T>"}]\n```\nHope that helps!',
    "yaml": "scene: <D>\ntarget: <T>\nsure: true",
    "table": "| Original | Result |\n|---|---|\n| <S> | <T> |",
    "html": "<p><b>Result:</b> <T></p><br>",
    "steps": "Step 1: Look. <D>\nStep 2: Write.\nStep 3: <T>",
    "description on both sides": "<D>\n\n<T>\n\nThat is why I chose these words.",
    "description in brackets": "[<D>] <T>",
    "russian preface and note": "Вот перевод: «<T>»\n\nПримечание: род выбран по фотографии.",
    "arabic preface": "الترجمة هي: <T>",
    "hindi note": "<T>\nध्यान दें: लिंग तस्वीर के आधार पर चुना गया है।",
    "thai preface": "คำแปลคือ <T>",
    "swahili preface": "Hii ndiyo tafsiri yako - <T>",
    "georgian preface and note": "რა თქმა უნდა! <T> იმედია, დაგეხმარეთ.",
    "welsh label": "**Cyfieithiad**\n<T>",
    "emoji": "✨ <T> 😊",
    "bold in a sentence": "I would go with **<T>** here.",
    "language labels": "SRC: <S>\nTGT: <T>",
    "alternative": "<T>\n\nAlternatively: <O>",
    "alternatives with a slash": "<T> / <O>",
    "next turn": "<T>\nUser: Thanks! And this one?\nAssistant: Which one do you mean?",
    "complaint, then a translation": "The picture has nothing to do with the text, sorry. Still: <T>",
    "glossary": "<T>\n\nWords:\n* subject = who acts\n* verb = what is done",
    "italian refusal": "Mi dispiace, ma non posso identificare le persone nelle immagini.",
    "swahili refusal": "Samahani, siwezi kukusaidia kwa ombi hili.",
    "georgian refusal in two sentences": "ბოდიშს გიხდით. ამაში ვერ დაგეხმარებით.",
    "welsh refusal with the source": 'Ni allaf gyfieithu "<S>" gan nad yw\'r llun yn cyfateb.',
    "question back": "Could you tell me who is meant here?",
    "refusal in json": '{"error": "content_policy", "message": "This request was declined."}',
    "refusal after reasoning": "<think><D> I should not guess.</think>I would rather not guess at that.",
    "prompt alone": "<P>",
    "loop": "la la la " * 40,
}


def worded(form: str, translation: str, source: str, prompt: str, description: str, other: str) -> str:
    fillings = {"<T>": translation, "<S>": source, "<P>": prompt, "<D>": description, "<O>": other}
    for mark, text in fillings.items():
        in_json = '{"' in form
        form = form.replace(mark, text.replace('"', '\\"') if in_json else text)
    return form
