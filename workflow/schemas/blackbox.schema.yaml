description: The comparison of the model-agnostic methods.
type: object
additionalProperties: false
properties:
  builtin:
    description: The datasets that come with mrin, to compare on.
    type: array
    uniqueItems: true
    items:
      type: string
      enum: [iris, wine, breast_cancer, diabetes, synthetic_independent, synthetic_correlated]
  datasets:
    description: Your own CSV files, to compare on as well.
    type: array
    items:
      type: object
      additionalProperties: false
      required: [name, path, target]
      properties:
        name:
          description: Up to 40 letters, digits, underscores and hyphens.
          type: string
          pattern: '^\w[\w-]{0,39}$'
        path:
          type: string
        target:
          description: The column to predict.
          type: string
        task:
          description: With auto, text or up to 10 whole numbers are classes.
          type: string
          enum: [auto, classification, regression]
        categorical:
          description: Columns of numbers that are codes.
          type: array
          items: {type: string}
        ignore:
          description: Columns to leave out, such as ids and dates.
          type: array
          items: {type: string}
        decimal:
          description: The decimal mark, for a file that does not show it.
          type: string
          enum: [auto, point, comma]
  models:
    type: array
    minItems: 1
    uniqueItems: true
    items:
      type: string
      enum: [svm, forest, network]
  seeds:
    description: How many times each method runs.
    type: integer
    minimum: 2
  rows:
    description: The most held-out rows that one run explains.
    type: integer
    minimum: 10
  max_rows:
    description: A larger file of your own is sampled down to this.
    type: integer
    minimum: 50
  budget:
    description: The most evaluations of the model for one counterfactual.
    type: integer
    minimum: 100
