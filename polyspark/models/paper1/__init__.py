"""The models of Soper and Koenig: senses from BERT, and four single-vector baselines."""
