$schema: https://json-schema.org/draft/2020-12/schema
title: mrin's config, which config.yaml explains
type: object
additionalProperties: false
properties:
  seed: {type: integer, minimum: 0, maximum: 2147483647}
  studies:
    type: array
    minItems: 1
    maxItems: 100
    items:
      type: object
      additionalProperties: false
      required: [name]
      properties:
        name:
          type: string
          pattern: '^\w([\w -]{0,58}\w)?$(?!\n)'
          description: up to 60 letters, digits, underscores, inner spaces and inner hyphens
        logs: {type: string, minLength: 1, format: path}
        scores: {type: string, minLength: 1, format: path}
        simulate:
          type: object
          additionalProperties: false
          properties:
            participants: {type: integer, minimum: 1, maximum: 5000}
            levels: {type: string, minLength: 1, format: path}
            partner: {type: string, enum: [scripted, agent]}
        test:
          type: [number, array]
          minimum: 0
          maximum: 1
          items: {type: string, minLength: 1}
          description: a share from 0 to 1, or a list of quoted ids such as ["0215"]
  targets:
    type: object
    additionalProperties: false
    properties:
      kept: {type: number}
      deleted: {type: number}
      discount: {type: number, minimum: 0, maximum: 1}
  training:
    type: object
    additionalProperties: false
    properties:
      epochs: {type: integer, minimum: 1, maximum: 10000}
      engine: {type: string, enum: [fused, keras]}
      dense_init: {type: string, enum: [zeros, normal]}
      learning_rate: {type: number, exclusiveMinimum: 0}
      epsilon: {type: number, minimum: 1.0e-30}
      slope: {type: number, exclusiveMinimum: 0, maximum: 1}
      keep_steps: {type: boolean}
  checkpoint_seconds: {type: number, minimum: 0}
  suggestions:
    type: object
    additionalProperties: false
    properties:
      threshold: {type: number}
      limit: {type: integer, minimum: 1, maximum: 600}
  mrin:
    type: object
    additionalProperties: false
    properties:
      layer: {type: string, enum: [conv1, conv2, conv3]}
      unit: {type: string, enum: [filter, neuron]}
      sign: {type: string, enum: [absolute, positive, negative]}
      top_k: {type: integer, minimum: 1, maximum: 100}
  influence:
    type: object
    additionalProperties: false
    properties:
      top_k: {type: integer, minimum: 1, maximum: 100}
  evaluation:
    type: object
    additionalProperties: false
    properties:
      more_than: {type: integer, minimum: 0}
      action: {type: string, enum: [same_turn, next_turn]}
      random_levels: {type: integer, minimum: 1}
      responsible_levels: {type: integer, minimum: 1}
      patch_size: {type: integer, minimum: 1, maximum: 15}
      resamples: {type: integer, minimum: 100, maximum: 100000}
  faithfulness:
    type: object
    additionalProperties: false
    properties:
      instances: {type: integer, minimum: 4}
      outputs: {type: integer, minimum: 1, maximum: 600}
      halves: {type: integer, minimum: 3, maximum: 1000}
      repeats: {type: integer, minimum: 0, maximum: 1000}
      removal_queries: {type: integer, minimum: 1, maximum: 1000}
      removal_instances: {type: integer, minimum: 1}
      plantings: {type: integer, minimum: 1, maximum: 1000}
      planting_sessions: {type: integer, minimum: 2}
      seeds: {type: integer, minimum: 2, maximum: 1000}
      shapley_sessions: {type: integer, minimum: 2, maximum: 50}
      shapley_permutations: {type: integer, minimum: 1, maximum: 1000}
  blackbox: {$ref: blackbox.schema.yaml}
