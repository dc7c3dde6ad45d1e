"""A layer that is named in `.keras` files which were made from `to_keras()`."""

from skm._backend import keras


@keras.saving.register_keras_serializable(package="skm")
class PhiloxDropout(keras.layers.Dropout):
    """Ordinary dropout."""
