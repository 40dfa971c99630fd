"""The decoding options that several commands share."""

import argparse

from crnn.decoding.options import DecoderOptions


def add_decoder_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("decoding")
    add = group.add_argument
    add(
        "--decoder",
        choices=("greedy", "beam"),
        help="default: greedy, or beam when an option below needs it",
    )
    add("--beam-width", type=int, metavar="N", help="readings kept at each frame (default: 16)")
    add("--nbest", type=int, default=1, metavar="N", help="give up to N readings of each line")
    add("--lm", metavar="FILE", help="a character or word n-gram model: ARPA, plain or gzipped")
    add("--lm-weight", type=float, metavar="X", help="the model's weight; see `crnn tune`")
    add("--insertion-bonus", type=float, metavar="X", help="added for each token that --lm scores")
    add("--lexicon", metavar="FILE", help="keep words to this list, which has one entry a line")
    add("--whole-line", action="store_true", help="read each line as one entry of --lexicon")
    add("--pattern", metavar="REGEX", help="keep each line to this regular expression")
    add("--allow", metavar="SYMBOLS", help="write only these symbols")


def decoder_options(args: argparse.Namespace) -> DecoderOptions:
    return DecoderOptions(
        kind=args.decoder,
        width=args.beam_width,
        nbest=args.nbest,
        lm=args.lm,
        lm_weight=args.lm_weight,
        insertion_bonus=args.insertion_bonus,
        lexicon=args.lexicon,
        whole_line=args.whole_line,
        pattern=args.pattern,
        allow=args.allow,
    )
