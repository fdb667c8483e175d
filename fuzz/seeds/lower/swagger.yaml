swagger: 2.0
info: {title: Library, version: 1.10}
host: example.com
basePath: /v1
x-common: &common
  responses:
    200: {description: Done, schema: {$ref: "#/definitions/Book"}}
paths:
  /books/{isbn}:
    post:
      <<: *common
      description: |
        Adds a cover.
      parameters:
        - {name: cover, in: formData, type: file}
        - {name: tags, in: query, type: array, items: {type: string}, collectionFormat: pipes}
definitions:
  Book:
    properties:
      sequel: {$ref: "#/definitions/Book", x-nullable: true}
