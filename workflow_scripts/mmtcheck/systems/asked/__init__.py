"""Systems that are never trained here, but asked a sentence at a time: functions, endpoints and pretrained models."""
