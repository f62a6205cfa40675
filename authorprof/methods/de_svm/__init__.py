"""DE+SVM (López-Santillán et al., PAN 2018): tf-idf-weighted word vectors and an SVM."""
