//! A small shop with its stock in memory, which serves its own OpenAPI description.

use std::collections::BTreeMap;
use std::sync::Arc;

use axum::extract::{Path, Query, State};
use axum::http::StatusCode;
use axum::routing::get;
use axum::{Json, Router};
use serde::{Deserialize, Serialize};
use tokio::sync::Mutex;

/// Serves on a free loopback port for as long as the async runtime lives, and returns the URL.
pub(crate) async fn start() -> std::io::Result<String> {
    let routes = Router::new()
        .route("/openapi.yaml", get(include_str!("openapi.yaml")))
        .route("/products", get(list_products).post(create_product))
        .route("/products/{id}", get(get_product).delete(delete_product))
        .with_state(Shop::default());
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await?;
    let url = format!("http://{}", listener.local_addr()?);
    tokio::spawn(axum::serve(listener, routes).into_future());
    Ok(url)
}

type Shop = Arc<Mutex<Stock>>;

#[derive(Default)]
struct Stock {
    last_id: u32,
    products: BTreeMap<u32, Product>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Category {
    Books,
    Games,
    Tools,
}

#[derive(Deserialize)]
struct NewProduct {
    name: String,
    category: Category,
    price_cents: u32,
    in_stock: u32,
}

#[derive(Clone, Serialize)]
struct Product {
    id: u32,
    name: String,
    category: Category,
    price_cents: u32,
    in_stock: u32,
}

#[derive(Deserialize)]
struct Filter {
    category: Option<Category>,
}

async fn list_products(
    State(shop): State<Shop>,
    Query(filter): Query<Filter>,
) -> Json<Vec<Product>> {
    let wanted = |product: &&Product| filter.category.is_none_or(|only| only == product.category);
    Json(shop.lock().await.products.values().filter(wanted).cloned().collect())
}

async fn create_product(
    State(shop): State<Shop>,
    Json(NewProduct { name, category, price_cents, in_stock }): Json<NewProduct>,
) -> (StatusCode, Json<Product>) {
    let mut stock = shop.lock().await;
    stock.last_id += 1;
    let product = Product { id: stock.last_id, name, category, price_cents, in_stock };
    stock.products.insert(product.id, product.clone());
    (StatusCode::CREATED, Json(product))
}

async fn get_product(
    State(shop): State<Shop>,
    Path(id): Path<u32>,
) -> Result<Json<Product>, StatusCode> {
    shop.lock().await.products.get(&id).cloned().map(Json).ok_or(StatusCode::NOT_FOUND)
}

async fn delete_product(State(shop): State<Shop>, Path(id): Path<u32>) -> StatusCode {
    let removed = shop.lock().await.products.remove(&id);
    removed.map_or(StatusCode::NOT_FOUND, |_| StatusCode::NO_CONTENT)
}
