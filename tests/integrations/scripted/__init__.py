"""One real agent for each framework, on a model that follows the same script.

Asked to "look up" something, the model thinks, signs its thought and calls a tool twice at once. Each result
holds an image. To anything else, and to the results, it says "Done."

Each module's `Scripted(client, **budget)` has `say(user, text)`, which returns the run's own messages,
`seen`, which holds the messages of each request to the model, and `plain(messages)`, their comparable form.
"""

import base64

IMAGE = b"\x89PNG\r\n\x1a\n" + bytes(range(256)) * 40
IMAGE_BASE64 = base64.b64encode(IMAGE).decode()
SIGNATURE = "signed/by+the=model"
PROMPT = "You book trains."
CITIES = ("Lisbon", "Porto")


def timetable(city, question):
    return f"{city} 09:15 " * (5000 if "everything" in question else 1)
