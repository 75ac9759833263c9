"""From labelled texts to a trained model: the recipe, the loop over epochs, word vectors and teachers."""
