//! What a run costs. With `--nocapture` this prints the figures.

use super::*;

/// Text of about so many tokens, as the scripted server counts them, that repeats no other round's.
fn prose(round: u32, tokens: usize) -> String {
    format!("Set up table {round:02}. ").chars().cycle().take(tokens * 4).collect()
}

#[tokio::test]
async fn the_status_counts_every_call_and_the_context_bounds_each() {
    let s = Scenario::prepare().await;
    for rounds in [1, 2, 4, 8, 20] {
        let turns = (1..=rounds).flat_map(|round| {
            [
                format!("Instruction: {}", prose(round, 50)),
                format!("Solution:\n## Part {}\n{}", round % 2, prose(round, 400)),
            ]
        });
        let preparation = ["None.".into(), "Expert: Marketer\nClient: Owner".into(), prose(0, 40)];
        let replies: Vec<_> =
            preparation.into_iter().chain(turns).chain(["No objections.".into(), prose(0, 150)]).collect();
        s.queue_replies(replies.iter().map(String::as_str));
        let arguments = ["roleplay", "--task", "Plan a summer rose night for my shop", "--rounds", &rounds.to_string()];
        let progress = s.run(&arguments, "").await.stderr;

        let requests = s.model.take_requests();
        let input: u64 = requests.iter().map(|request| request.tokens).sum();
        let output: u64 = replies.iter().map(|reply| reply.len().div_ceil(4) as u64).sum();
        let largest = requests.iter().map(|request| request.tokens).max().unwrap();
        println!("| {rounds} | {} | {input} | {output} | {largest} |", requests.len());
        assert!(progress.contains(&format!("{} tokens · Finished", input + output)), "{progress}");
        assert!(largest <= 8000);
    }
    s.end().await;
}
