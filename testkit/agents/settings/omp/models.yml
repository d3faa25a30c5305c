# The stand-in model, under two names so that omp has one to fall back to.
providers:
  test:
    api: openai-completions
    apiKey: dummy
    baseUrl: MODEL_URL/v1
    models:
      - id: primary
        input: [text, image]
        contextWindow: 128000
        maxTokens: 4096
      - id: fallback
        input: [text, image]
        contextWindow: 128000
        maxTokens: 4096
