"""The weighted method, which is the default: a hybrid of Naive Bayes and logistic regression.

After Raina, Shen, Ng and McCallum (2003), "Classification with hybrid generative/discriminative
models". Naive Bayes counts correlated features as if they were independent, so it is overconfident.
This method keeps its counts, and learns a few weights that say how much their evidence is worth:

    score[r, y] = log prior[y] + bias[y] + the sum over the columns of
                  evidence.sums[r, y, :] @ shared + evidence.bias_features[r, :] @ by_label[:, y]

for record r and label y. The posterior is the softmax of the scores. Training has these steps:

1. Count, as Naive Bayes does. A column turns its counts into `Evidence`: a short vector of sums of
   log-likelihood ratios for each record and label (`text`, `numeric`, `bayes.categorical`).
2. Take a sample of the training examples, the calibration set, and compute each one's evidence
   with its own counts subtracted. That is leave-one-out evidence at no cost of retraining
   (`calibration.left_out`).
3. Fit `shared`, `by_label` and `bias` to that evidence by softmax regression, with a ridge that
   pulls them towards prior weights (`fitting`, `logistic`).
4. For text under three to eight labels, fit a matrix that multiplies the scores (`scaling`).

To classify text, the weights are folded into one number for each feature and label (`score_table`).
"""
