//! `lanescope preview`, and pictures of other things than a shader's colour.

use lanescope_testing::Sandbox;
use lanescope_testing::preview::Preview;
use serde_json::json;

use super::{on_both_engines, pixels};

const STEPS: &str = "#version 450
    layout(binding = 0) uniform Look { float gain; vec3 tint; float time; };
    layout(location = 0) out vec4 colour;
    float halved(float x) {
        float less = x / 2;
        return less;
    }
    void main() {
        int column = int(gl_FragCoord.x);
        float sum = 0;
        for (int n = 0; n < 8 * column; n++) sum += sqrt(sum + gain);
        colour = vec4(tint * halved(column), min(sum + 1, 1));
    }";

#[test]
fn an_expression_is_drawn_as_it_is_after_its_line() {
    let sandbox = Sandbox::with(&[("a.frag", STEPS)]);
    let shown = |what: &str| on_both_engines(&sandbox, &format!("a.frag --size 2x1 --show {what}"));
    assert_eq!(shown("column==1@9"), [[0, 0, 0, 255], [255; 4]]);
    assert_eq!(shown("vec2(less,gain)@a.frag:5"), [[0, 255, 0, 255], [128, 255, 0, 255]]);
    assert_eq!(shown("less@5"), [[0, 0, 0, 255], [128, 128, 128, 255]]);
    assert_eq!(shown("colour@12"), [[0, 0, 0, 255], [128, 128, 128, 255]]);
    assert!(sandbox.run("run a.frag --show sum@3 -o a.png").failure(2).contains("on line 3"));
    assert!(sandbox.run("run a.frag --show sum@9 -o a.png").failure(2).contains("sum"));
}

#[test]
fn cost_and_divergence_grow_with_a_pixels_own_turns_of_a_loop() {
    let sandbox = Sandbox::with(&[("a.frag", STEPS)]);
    let mut preview = Preview::start(&sandbox);
    let mut row = |what: &str, channel: usize| {
        preview.draw(&format!("a.frag --size 2x2 --show {what}"), None);
        [0, 1].map(|x| preview.read([x, 0])[channel])
    };
    let ([idle, busy], [together, alone]) = (row("cost", 0), row("divergence", 1));
    assert!(0.0 < idle && 3.0 * idle < busy, "{idle} and {busy}");
    assert!(together < 0.1 && (0.4..0.67).contains(&alone), "{together} and {alone}");
}

#[test]
fn a_stage_finds_the_others_by_its_name() {
    let vertex = "#version 450\nlayout(location = 0) in vec3 position; layout(location = 0) out float shade;
        void main() { gl_Position = vec4(position, 1); shade = 0.2; }";
    let fragment = "#version 450\nlayout(location = 0) in float shade; layout(location = 0) out vec4 colour;
        void main() { colour = vec4(shade); }";
    let sandbox = Sandbox::with(&[("a.vert", vertex), ("a.frag", fragment)]);
    for file in ["a.vert", "a.frag"] {
        assert_eq!(pixels(&sandbox, &format!("{file} --pipeline --size 1x1")), [[51; 4]]);
    }
}

#[test]
fn the_preview_follows_unsaved_text_and_offers_its_uniforms() {
    let sandbox = Sandbox::with(&[("a.frag", STEPS)]);
    let (mut preview, words) = (Preview::start(&sandbox), "a.frag --size 2x1 --set tint=2,0,1");
    let (frame, bytes) = preview.draw(words, None);
    assert_eq!(bytes, [0, 0, 0, 255, 255, 0, 128, 255]);
    assert_eq!(
        frame["controls"],
        json!([
            { "path": "gain", "isFloat": true, "isColour": false, "values": [1.0] },
            { "path": "tint", "isFloat": true, "isColour": true, "values": [2.0, 0.0, 1.0] },
        ])
    );
    assert_eq!(frame["isAnimated"], true);

    let mut edited = |from, to| preview.draw(words, Some(("a.frag", &STEPS.replace(from, to))));
    assert!(edited("x / 2", "oops").0["error"].as_str().unwrap().contains("oops"));
    assert_eq!(edited("tint", "shade").1[4..], [128, 128, 128, 255]);
    let (frame, bytes) = edited("min(sum + 1, 1)", "column / (gain - 1)");
    assert_eq!((&frame["nans"], &frame["infinities"]), (&json!(1), &json!(1)));
    assert_eq!(bytes, [255, 0, 255, 255, 0, 255, 255, 255]);
    assert_eq!(preview.read([1, 0]), [1.0, 0.0, 0.5, f32::INFINITY]);
}

#[test]
fn an_endless_loop_is_named_and_the_next_edit_is_drawn() {
    let sandbox = Sandbox::with(&[("a.frag", &STEPS.replace("n++", "n += int(time)"))]);
    let (mut preview, words) = (Preview::start(&sandbox), "a.frag --size 64x64 --max-steps 100000");
    let error = preview.draw(words, None).0["error"].to_string();
    assert!(error.contains("a.frag:11:"), "{error}");
    assert_eq!(preview.draw(words, Some(("a.frag", STEPS))).0["width"], 64);
}
