//! Work that would hold up every hub if it ran on the thread that they share.

/// Runs `work` on another thread. If it panics, so does the caller, as if it had run in place.
pub async fn off_thread<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    match tokio::task::spawn_blocking(work).await.map_err(tokio::task::JoinError::try_into_panic) {
        Ok(done) => done,
        Err(Ok(panic)) => std::panic::resume_unwind(panic),
        // The runtime is stopping, and is about to drop the caller too.
        Err(Err(_)) => std::future::pending().await,
    }
}
