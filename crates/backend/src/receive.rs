//! Reading a reply that may be a download.

use http_body::Body as _;
use mcpgen_core::{Error, ErrorCode, Result, heavy};
use reqwest::Body;
use reqwest::header::CONTENT_DISPOSITION;
use url::Url;

use crate::downloads::{Download, DownloadFolder, LARGE_BYTES, name};
use crate::protocol::OperationCall;
use crate::transport::HttpReply;
use crate::transport::client::SendFailure;
use crate::transport::reply::{Cut, next_chunk};

impl HttpReply {
    /// Reads the body of a success: into memory or, if it is a large file, into the folder.
    pub(crate) async fn receive(
        &mut self,
        mut body: Body,
        limit: usize,
        call: OperationCall<'_>,
    ) -> Result<(), SendFailure> {
        let is_file = |reply: &Self| call.operation.binding.http().is_some() && reply.is_file();
        let folder = call.replies.downloads.as_ref().filter(|_| is_file(self));
        // JSON is worth more in the result, where it can be masked, selected and paged.
        let is_early = folder.is_some() && !self.media_type.is_json();
        let in_memory = if is_early { limit.min(LARGE_BYTES) } else { limit };
        let rest = self.read(&mut body, in_memory, call.scope.share).await?;
        if self.cut != Some(Cut::Size) || !is_file(self) {
            return Ok(());
        }
        self.cut = None;
        let start = std::mem::take(&mut self.body);
        self.download = Some(match folder {
            Some(folder) => match Box::pin(save(folder, [&start, &rest], body, &self.url)).await {
                // The sender would take this for a request that was never sent.
                Err(SendFailure::Permanent(error)) => Err(error),
                saved => Ok(saved?),
            },
            None => Err(no_folder(limit)),
        });
        Ok(())
    }

    /// The name that the backend gives the body. Some frameworks give one to all JSON, as `inline`.
    pub(crate) fn file_name(&self) -> Option<String> {
        self.headers.get(CONTENT_DISPOSITION)?;
        let is_meant = self.is_attachment() || !self.media_type.is_json();
        name::stated(&self.joined_header(&CONTENT_DISPOSITION)).filter(|_| is_meant)
    }

    /// Whether it is a stream, and not an export in a stream's format that could be saved.
    pub(crate) fn is_live_stream(&self, call: OperationCall<'_>) -> bool {
        self.media_type.stream().is_some()
            && !(self.is_attachment() && call.replies.downloads.is_some())
    }

    fn is_file(&self) -> bool {
        (self.is_attachment() || !(self.media_type.is_prose() || self.media_type.is_json()))
            && self.unknown_encoding().is_none()
    }

    fn is_attachment(&self) -> bool {
        let kind = self.headers.get(CONTENT_DISPOSITION).and_then(|it| it.as_bytes().get(..10));
        kind.is_some_and(|kind| kind.eq_ignore_ascii_case(b"attachment"))
    }
}

/// A failure that is permanent is the folder's, and any other the connection's.
async fn save(
    folder: &DownloadFolder,
    start: [&[u8]; 2],
    mut body: Body,
    url: &Url,
) -> Result<Download, SendFailure> {
    // Writing to a disk blocks.
    heavy::leave().await;
    let announced = body.size_hint().exact().unwrap_or(0);
    let mut arrival = folder.begin(announced).map_err(SendFailure::Permanent)?;
    start.iter().try_for_each(|part| arrival.write(part)).map_err(SendFailure::Permanent)?;
    while let Some(chunk) = next_chunk(&mut body, url).await? {
        arrival.write(&chunk).map_err(SendFailure::Permanent)?;
    }
    Ok(arrival.finish())
}

fn no_folder(limit: usize) -> Error {
    let message = format!(
        "The file is over the limit of {limit} bytes (`max_reply_size`). With `download_folder` \
         under [backend], the operator can have such files saved."
    );
    Error::new(ErrorCode::TooLarge, message)
}
