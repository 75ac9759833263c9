"""All that computes with Keras or TensorFlow, exports aside. Importing a module of it loads Keras."""
