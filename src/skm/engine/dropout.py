"""Dropout for the compiled trainer."""

from skm._backend import keras, tf


@keras.saving.register_keras_serializable(package="skm")
class PhiloxDropout(keras.layers.Dropout):
    """Ordinary dropout. Naming the generator makes a compiled fit twice as fast on a CPU."""

    def call(self, inputs: tf.Tensor, training: bool = False) -> tf.Tensor:
        if not training or self.rate == 0:
            return inputs
        seed = tf.cast(self.seed_generator.next(), tf.int32)
        keep = tf.random.stateless_uniform(tf.shape(inputs), seed, alg="philox") >= self.rate
        return tf.where(keep, inputs / (1 - self.rate), tf.zeros_like(inputs))
