"""The corpora as shards of word ids, for the models that train on all the text."""
