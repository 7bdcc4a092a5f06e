"""The tables of a design that stage a probe and measure it: cast, cues, wording, questions and judges."""
