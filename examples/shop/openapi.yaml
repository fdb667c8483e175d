openapi: 3.1.0
info: {title: Shop, description: Products and their stock., version: "1"}

paths:
  /products:
    get:
      operationId: list_products
      summary: List products
      tags: [products]
      parameters:
        - name: category
          in: query
          description: Only products of this category.
          schema: {$ref: "#/components/schemas/Category"}
      responses:
        "200":
          description: The products.
          content:
            application/json:
              schema: {type: array, items: {$ref: "#/components/schemas/Product"}}
    post:
      operationId: create_product
      summary: Add a product
      tags: [products]
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/NewProduct"}
      responses:
        "201": {$ref: "#/components/responses/Product"}

  /products/{id}:
    parameters:
      - {name: id, in: path, required: true, schema: {type: integer, minimum: 0}}
    get:
      operationId: get_product
      summary: Get one product
      tags: [products]
      responses:
        "200": {$ref: "#/components/responses/Product"}
        "404": {description: There is no such product.}
    delete:
      operationId: delete_product
      summary: Remove a product
      tags: [products]
      responses:
        "204": {description: It is removed.}
        "404": {description: There is no such product.}

components:
  responses:
    Product:
      description: The product.
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Product"}

  schemas:
    Category: {type: string, enum: [books, games, tools]}
    NewProduct:
      type: object
      required: [name, category, price_cents, in_stock]
      properties:
        name: {type: string}
        category: {$ref: "#/components/schemas/Category"}
        price_cents: {type: integer, minimum: 0}
        in_stock: {type: integer, minimum: 0, description: How many are on the shelf.}
    Product:
      allOf:
        - {type: object, required: [id], properties: {id: {type: integer}}}
        - {$ref: "#/components/schemas/NewProduct"}
