"""fairseq's Transformer, with word dropout before its encoder and the image after it."""

from argparse import ArgumentParser, Namespace
from typing import Any

import torch
import torch.nn.functional as F
from fairseq.models import register_model, register_model_architecture
from fairseq.models.transformer import TransformerEncoder, TransformerModel, base_architecture
from torch import Tensor, nn


class ImageEncoder(TransformerEncoder):
    def __init__(self, args: Namespace, dictionary: Any, embedding: nn.Embedding) -> None:
        super().__init__(args, dictionary, embedding)
        self.fusion, self.word_dropout = args.fusion, args.word_dropout
        self.convex = getattr(args, "convex_gate", False)
        self.feature_dropout = getattr(args, "feature_dropout", 0.0)
        width = embedding.embedding_dim
        if self.fusion != "none":
            self.project = nn.Linear(args.image_width, width)
        if self.fusion in ("gated", "selective"):
            self.gate = nn.Linear(2 * width, width, bias=self.fusion == "gated")

    def forward(self, src_tokens: Tensor, src_lengths: Tensor, image: Tensor | None = None) -> dict[str, Any]:
        if self.training and self.word_dropout:
            words = (src_tokens != self.dictionary.pad()) & (src_tokens != self.dictionary.eos())
            dropped = words & (torch.rand(src_tokens.shape, device=src_tokens.device) < self.word_dropout)
            src_tokens = src_tokens.masked_fill(dropped, self.dictionary.unk())
        if self.training and self.feature_dropout and image is not None:
            channels = image.new_ones(len(image), *[1] * (image.dim() - 2), image.size(-1))
            image = image * F.dropout(channels, self.feature_dropout)
        encoded = super().forward(src_tokens, src_lengths)
        text = encoded["encoder_out"][0]  # [position, sentence, width]
        if self.fusion == "gated":
            seen = self.project(image).expand_as(text)
            gate = self.gate(torch.cat([text, seen], dim=-1)).sigmoid()
            encoded["encoder_out"] = [((1 - gate) * text if self.convex else text) + gate * seen]
        elif self.fusion == "selective":
            patches = self.project(image)
            seen = F.scaled_dot_product_attention(text.transpose(0, 1), patches, patches).transpose(0, 1)
            gate = self.gate(torch.cat([text, seen], dim=-1)).sigmoid()
            encoded["encoder_out"] = [(1 - gate) * text + gate * seen]
        elif self.fusion == "concat":
            cells = self.project(image).transpose(0, 1)
            encoded["encoder_out"] = [torch.cat([text, cells])]
            encoded["encoder_padding_mask"] = [F.pad(encoded["encoder_padding_mask"][0], (0, len(cells)))]
        return encoded


@register_model("image_transformer")
class ImageTransformer(TransformerModel):
    @classmethod
    def add_args(cls, parser: ArgumentParser) -> None:
        super().add_args(parser)
        parser.add_argument("--fusion", choices=["none", "gated", "concat", "selective"])
        parser.add_argument("--image-width", type=int)
        parser.add_argument("--word-dropout", type=float)
        parser.add_argument("--feature-dropout", type=float, default=0.0)
        parser.add_argument("--convex-gate", action="store_true")

    @classmethod
    def build_encoder(cls, args: Namespace, dictionary: Any, embedding: nn.Embedding) -> ImageEncoder:
        return ImageEncoder(args, dictionary, embedding)

    def forward(
        self, src_tokens: Tensor, src_lengths: Tensor, prev_output_tokens: Tensor, image: Tensor | None = None
    ) -> Any:
        return self.decoder(prev_output_tokens, encoder_out=self.encoder(src_tokens, src_lengths, image))


register_model_architecture("image_transformer", "image_transformer")(base_architecture)
