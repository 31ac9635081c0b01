"""A small text classifier in TensorFlow. Its variables are compiled into the library."""

import numpy as np
import tensorflow as tf


class Classifier(tf.Module):
    def __init__(self, words: int, width: int, classes: int) -> None:
        rng = np.random.default_rng(0)

        def variable(*shape: int) -> tf.Variable:
            return tf.Variable(rng.normal(0, 0.3, shape), dtype=tf.float32)

        self.embeddings, self.filters = variable(words, width), variable(3, width, width)
        self.weights, self.bias = variable(width, classes), variable(classes)

    @tf.function  # type: ignore[untyped-decorator]
    def predict(self, ids: tf.Tensor, temperature: float) -> dict[str, tf.Tensor]:
        hidden = tf.nn.conv1d(tf.gather(self.embeddings, ids), self.filters, 1, "SAME")
        logits = tf.reduce_max(tf.nn.relu(hidden), axis=1) @ self.weights + self.bias
        return {
            "label": tf.argmax(logits, axis=-1, output_type=tf.int32),
            "probabilities": tf.nn.softmax(logits / temperature),
        }


model = Classifier(words=100, width=32, classes=5)
