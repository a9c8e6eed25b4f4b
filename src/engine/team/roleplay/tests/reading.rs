//! Loose markers, and good work that only looks like a fault.

use super::*;

#[test]
fn instructions_are_read_leniently() {
    for reply in [
        "**Instruction:** Pick a date.\n**Input:** None.",
        "INSTRUCTION： Pick a date. Input: none",
        "### **instruction**: Pick a date.\n\nInput:\nN/A",
        "Instruction 1: Pick a date.\nInput:",
    ] {
        assert_eq!(Run::new().says("Owner", reply), "**Instruction:** Pick a date.");
    }
    let with_input = Run::new().says("Owner", "Instruction: Pick a date.\nInput: None in May");
    assert_eq!(with_input, "**Instruction:** Pick a date.\n**Input:** None in May");
    assert_eq!(Run::new().says("Owner", "Thanks. Now pick a date."), "Thanks. Now pick a date.");
}

#[test]
fn the_closing_marker_is_never_shown() {
    for reply in
        ["Solution: Jazz. Next request.", "**Solution**: Jazz.\n\n**next request**", "solution: Jazz.\n<Next request."]
    {
        let mut run = Run::new();
        run.instructs();
        assert_eq!(run.says("Marketer", reply), "**Solution:** Jazz.");
    }
}

#[test]
fn good_work_is_shown_untouched() {
    for reply in [
        "I will lay out the evening. Doors open at dusk, and a trio plays.",
        "I will keep it simple: roses, candles, jazz.",
        "Thanks to the garden, no hall is needed.",
        "The server then takes the next request.",
        "服务器随后处理下一个请求。",
        "Use this:\n```text\nInstruction: greet\nInput: None\nNext request.\n<CAMEL_TASK_DONE>\n```",
        "Print a card.\nInstruction: trim the stems.\nInput: one vase",
    ] {
        let mut run = Run::new();
        run.instructs();
        assert_eq!(run.says("Marketer", reply), reply);
    }
}

#[test]
fn a_small_revision_is_no_repeat() {
    let mut run = Run::new();
    let prose = "The evening opens with a trio in the garden, and each guest is handed a rose at the gate on arrival.";
    for (price, sign) in [(40, '<'), (30, '<'), (30, '>')] {
        run.instructs();
        run.says("Marketer", &format!("Solution: {prose} It costs ${price}.\n```\na {sign} b\n```"));
    }
}
