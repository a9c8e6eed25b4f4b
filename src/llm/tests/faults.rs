//! What can go wrong with any server, on both APIs.

use std::time::{Duration, SystemTime};

use futures_util::StreamExt;
use serde_json::json;
use tokio::net::{TcpListener, TcpSocket, TcpStream};

use super::{Rig, hear, models, question};
use crate::domain::{Language, Usage, limits};
use crate::llm::scripted::{API_KEY, Gate, MODEL, ModelServer, Outcome, Reply};
use crate::llm::{Chunk, LlmError, list_models};

const APIS: [&str; 2] = ["openai", "anthropic"];
const IMPATIENT: &[(&str, &str)] = &[("LLM_TIMEOUT", "0.2")];

#[tokio::test]
async fn a_reply_streams_without_its_reasoning_and_calls_share_a_connection() {
    for api in APIS {
        let rig = Rig::new(api);
        for _ in 0..3 {
            let heard = rig.play(Reply::empty().reasoning("Hmm.").then("Good ").then("茶.").usage(90, 60, 7)).await;
            assert_eq!((heard.text.as_str(), heard.error), ("Good 茶.", None));
            assert_eq!(heard.usage, Some(Usage { input: 90, cached: 60, output: 7 }));
        }
        assert_eq!(rig.play(Reply::text("Free.").without_usage()).await.usage, None);
        assert_eq!(rig.server.connections(), 1);
    }
}

#[tokio::test]
async fn text_arrives_before_the_reply_ends_and_dropping_the_stream_hangs_up() {
    for api in APIS {
        let rig = Rig::new(api);
        rig.server.queue(Reply::text("First").hold(&Gate::new()).without_usage());
        let mut stream = rig.model.stream(&question("hello"));
        assert_eq!(stream.next().await, Some(Ok(Chunk::Started)));
        assert_eq!(stream.next().await, Some(Ok(Chunk::Text("First".into()))));
        drop(stream);
        assert_eq!(rig.server.request(0).await.ended().await, Outcome::Abandoned);
    }
}

#[tokio::test]
async fn only_text_keeps_a_call_alive() {
    for api in APIS {
        let rig = Rig::with(api, "", IMPATIENT);
        let slowly = |reply: Reply| reply.paced(Duration::from_millis(20));
        for reply in [
            Reply::empty().stall(),
            Reply::text("Half").stall(),
            Reply::empty().keep_alive(),
            Reply::status(500, "{").stall(),
            slowly(Reply::empty().endless_reasoning("hmm ")),
            slowly(Reply::empty().endless("\n")),
        ] {
            assert_eq!(rig.error(reply).await, LlmError::Stalled(Duration::from_millis(200)));
        }
    }
}

#[tokio::test]
async fn the_timeout_starts_again_with_each_chunk() {
    let rig = Rig::with("openai", "", &[("LLM_TIMEOUT", "100")]);
    let gates = [Gate::new(), Gate::new()];
    rig.server.queue(Reply::text("a").hold(&gates[0]).then("b").hold(&gates[1]).then("c"));
    let mut stream = rig.model.stream(&question("hello"));
    assert_eq!(stream.next().await, Some(Ok(Chunk::Started)));
    assert_eq!(stream.next().await, Some(Ok(Chunk::Text("a".into()))));
    for (gate, text) in gates.iter().zip(["b", "c"]) {
        assert!(futures_util::poll!(stream.next()).is_pending());
        tokio::time::pause();
        tokio::time::advance(Duration::from_secs(70)).await;
        tokio::time::resume();
        gate.release();
        assert_eq!(stream.next().await, Some(Ok(Chunk::Text(text.into()))));
    }
}

#[tokio::test]
async fn a_stream_without_its_ending_was_cut() {
    for api in APIS {
        let rig = Rig::new(api);
        for reply in [Reply::text("Half a").cut(), Reply::text("Half a").close()] {
            let heard = rig.play(reply).await;
            assert_eq!(heard.text, "Half a");
            assert!(matches!(heard.error, Some(LlmError::Cut(_))), "{heard:?}");
        }
    }
}

#[tokio::test]
async fn a_finished_reply_stands_whatever_happens_to_the_connection() {
    let rig = Rig::new("openai");
    let finished = || Reply::text("Whole.").bytes("data: {\"choices\":[{\"finish_reason\":\"a_new_one\"}]}\n\n");
    for reply in [finished().cut(), finished().stall(), finished().garbage().close()] {
        assert_eq!(rig.text(reply).await, "Whole.");
    }
    assert_eq!(rig.text(Reply::text("Whole.").bytes("data: [DONE]").close()).await, "Whole.");
}

#[tokio::test]
async fn an_error_inside_a_200_is_an_error() {
    for api in APIS {
        let rig = Rig::new(api);
        let error = json!({"type": "server_error", "message": "boom"});
        let body = json!({"type": "error", "error": error});
        let not_streamed = Reply::status(200, body).header("content-type", "application/json");
        for reply in [Reply::text("Half").error(error), not_streamed] {
            assert_eq!(
                rig.error(reply).await,
                LlmError::Unavailable { wait: None, detail: "server_error: boom".into() }
            );
        }
    }
}

#[tokio::test]
async fn garbage_is_an_error_and_never_text() {
    for api in APIS {
        let rig = Rig::new(api);
        let page = Reply::status(200, "<html>Sign in</html>").header("content-type", "text/html; charset=utf-8");
        for reply in [Reply::empty().garbage(), Reply::raw([&b"data: \xff\xfe\n\n"[..]]), page] {
            let heard = rig.play(reply).await;
            assert!(heard.text.is_empty() && matches!(heard.error, Some(LlmError::Garbled(_))), "{heard:?}");
        }
    }
}

#[tokio::test]
async fn endless_output_of_any_kind_is_stopped() {
    let block = "x".repeat(16 * 1024);
    for api in APIS {
        let rig = Rig::new(api);
        let heard = rig.play(Reply::empty().endless(&block)).await;
        assert_eq!((heard.text.len(), heard.error), (limits::REPLY_BYTES, Some(LlmError::Endless)));
        for reply in [
            Reply::empty().endless_reasoning(&block),
            Reply::empty().endless_bytes(format!(": {block}\n\n")),
            Reply::empty().endless_bytes(format!("event: {block}\n\n")),
            Reply::empty().bytes("data: ").endless_bytes(block.clone()),
        ] {
            assert_eq!(rig.error(reply).await, LlmError::Endless);
        }
        let error = rig.error(Reply::status(500, "").endless_bytes(block.clone())).await;
        assert!(matches!(error, LlmError::Unavailable { .. }) && error.to_string().len() < 500, "{error}");
    }
}

#[tokio::test]
async fn lines_and_characters_may_be_split_anywhere() {
    let rig = Rig::new("openai");
    let body =
        "\u{FEFF}data:{\"choices\":[{\"delta\":{\"content\":\"你好🍵\"}}]}\r\n\r\ndata:\r\n\r\ndata: [DONE]\r\n\r\n";
    assert_eq!(rig.text(Reply::raw(body.bytes().map(|byte| vec![byte]))).await, "你好🍵");
}

#[tokio::test]
async fn a_server_that_does_not_stream_still_answers() {
    let rig = Rig::new("openai");
    let body = json!({"choices": [{"message": {"content": "All at once."}, "finish_reason": "stop"}]});
    assert_eq!(rig.text(Reply::status(200, body).header("content-type", "application/json")).await, "All at once.");
}

#[tokio::test]
async fn a_rate_limit_is_waited_out_unless_the_wait_is_too_long() {
    let rig = Rig::new("openai");
    let error = rig.error(Reply::rate_limited(Duration::from_millis(1200))).await;
    assert!((1200..=1500).contains(&error.retry_after(1).unwrap().as_millis()));
    assert!(error.retry_after(3).is_some());
    assert_eq!(error.retry_after(4), None);

    let tomorrow = httpdate::fmt_http_date(SystemTime::now() + Duration::from_hours(24));
    for wait in ["600", "1e18", &tomorrow] {
        assert_eq!(rig.error(Reply::status(429, "").header("retry-after", wait)).await.retry_after(1), None);
    }
    for nonsense in ["-1", "NaN", "soon"] {
        let error = rig.error(Reply::status(429, "").header("retry-after", nonsense)).await;
        assert!((4000..=4500).contains(&error.retry_after(2).unwrap().as_millis()));
    }
}

#[tokio::test]
async fn passing_faults_get_three_attempts_and_lasting_ones_get_one() {
    let rig = Rig::new("openai");
    let error = rig.error(Reply::status(502, "<html>Bad Gateway</html>")).await;
    assert!(error.retry_after(1) < error.retry_after(2) && error.retry_after(1).is_some());
    assert_eq!([error.retry_after(3), error.retry_after(u32::MAX)], [None, None]);
    for status in [400, 401, 402, 403, 404, 413] {
        assert_eq!(rig.error(Reply::status(status, "no")).await.retry_after(1), None);
    }
}

#[tokio::test]
async fn a_key_that_the_provider_repeats_reaches_neither_log_nor_room() {
    for api in APIS {
        let rig = Rig::with(api, "", &[("KEY", "sk-wrong-1234")]);
        let error = hear(&rig.model, &question("hello")).await.error.unwrap();
        assert_eq!(rig.server.take_violations(), ["Incorrect API key provided: sk-wrong-1234"]);
        assert!(error.to_string().ends_with("Incorrect API key provided: [secret]"), "{error}");
        assert!(error.explain(Language::Chinese).contains("teahouse doctor"));
    }
    let rig = Rig::new("openai");
    let error = rig.error(Reply::raw([format!("data: \u{1b}[2J{API_KEY}\n\n")])).await;
    assert_eq!(error, LlmError::Garbled("an event of 32 bytes".into()));
}

#[tokio::test]
async fn a_redirect_is_not_followed_with_the_key() {
    let (rig, elsewhere) = (Rig::new("anthropic"), ModelServer::start());
    let error = rig.error(Reply::status(307, "").header("location", elsewhere.base_url() + "/messages")).await;
    assert!(matches!(error, LlmError::Refused(_)), "{error}");
    assert_eq!(elsewhere.connections(), 0);
}

#[tokio::test]
async fn a_server_that_is_down_is_unreachable_and_its_address_is_not_logged() {
    let reserved = TcpSocket::new_v4().unwrap();
    reserved.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let url = format!("http://{}/v1?key=hunter2", reserved.local_addr().unwrap());
    let models = models(&[("LLM_BASE_URL", &url), ("LLM_MODEL", "m")]).unwrap();
    let error = hear(models.default_model(), &question("hello")).await.error.unwrap();
    assert!(matches!(error, LlmError::Unreachable(_)) && !error.to_string().contains("hunter2"), "{error}");
    assert!(list_models(&url).await.is_err());
}

#[tokio::test]
async fn a_connection_that_the_server_closed_is_replaced_at_once() {
    let server = ModelServer::start();
    server.queue("Second try.");
    let behind = url::Url::parse(&server.base_url()).unwrap().socket_addrs(|| None).unwrap()[0];
    let door = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}/v1", door.local_addr().unwrap());
    tokio::spawn(async move {
        door.accept().await?.0.readable().await?;
        tokio::io::copy_bidirectional(&mut door.accept().await?.0, &mut TcpStream::connect(behind).await?).await
    });
    let models = models(&[("LLM_BASE_URL", &url), ("LLM_API_KEY", API_KEY), ("LLM_MODEL", MODEL)]).unwrap();
    assert_eq!(hear(models.default_model(), &question("hello")).await.text, "Second try.");
}

#[tokio::test]
async fn a_local_server_lists_its_models() {
    let server = ModelServer::start();
    assert!(list_models(&server.base_url()).await.unwrap_err().to_string().contains("HTTP 401"));
    server.accept_any_key();
    assert_eq!(list_models(&server.base_url()).await.unwrap(), [MODEL]);
}

/// With this many under way, each is read in batches.
#[tokio::test]
async fn a_hundred_replies_at_once_come_whole_and_a_cut_among_them_is_noticed() {
    let rig = Rig::new("openai");
    let answer = |number: &str| format!("Reply {number} goes on, word by word, well past its first words. ").repeat(2);
    rig.server.respond(move |request| {
        let reply = Reply::words(&answer(request.last())).paced(Duration::from_millis(10));
        if request.last() == "0" { reply.cut() } else { reply }
    });
    let prompts: Vec<_> = (0..100).map(|number| question(&number.to_string())).collect();
    let heard = futures_util::future::join_all(prompts.iter().map(|prompt| hear(&rig.model, prompt))).await;
    assert!(matches!(heard[0].error, Some(LlmError::Cut(_))));
    for (number, heard) in heard.iter().enumerate().skip(1) {
        assert_eq!((&heard.text, &heard.error), (&answer(&number.to_string()), &None));
    }
}
