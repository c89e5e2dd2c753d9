"""Reading a fitted model. Each analysis is a function of a `TopicModel`, and most return a `Table`."""
