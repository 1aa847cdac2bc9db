from rtsep_clients import Subscriber

for message in Subscriber("text/"):
    if message["final"]:
        print(message["talker"], "said:", message["text"], flush=True)
