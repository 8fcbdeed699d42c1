//! Seeded properties of the parser: no text makes it panic, and reading bodies on demand changes nothing.

use std::path::PathBuf;

use flowjump_syntax::ast::{Class, ClassKind, ElementKind};
use flowjump_syntax::{Bodies, Result, Sources, Text, parse_file};
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{Config, RngSeed};

/// Each token stands between spaces, so that edits can work on tokens.
const SAMPLE: &str = r#"within A . B ; package P "text" import C . { d , e } ; type E = enumeration ( a , b "end" ) ;
    replaceable model M extends N ( redeclare package Q = R , x . start = 1 , break y ) ;
    parameter Real k [ 2 , : ] = [ 1 , 2.5e-3 ; .5 , 4 ] if c annotation ( Icon ( s = ")" ) ) ;
    protected inner flow Real 'end é' ( each final min = - 1 ) ; /* end M; */
    equation connect ( a . p , b [ end ] . n ) ; for i in 1 : 2 : n loop der ( x [ i ] ) = if a then { j for j in r }
    elseif not b then f ( 1 , g = function h ( z = 2 ) ) else x .^ 2 ; end for ;
    when sample ( 0 , 1 ) then ( u , , v ) = f ( x ) ; elsewhen c then reinit ( x , 0 ) ; end when ;
    end M constrainedby N ; function f input Real x ; algorithm while x < 1 or y <> 2 loop if a then break ; else
    x := x + 1 ; end if ; end while ; external "C" y = g ( x ) ; annotation ( Inline = true ) ; end f ; end P ;"#;

fn tokens() -> Vec<&'static str> {
    SAMPLE.split_whitespace().collect()
}

/// The names of all elements, or the first fault.
fn outline(text: &str, bodies: Bodies) -> Result<Vec<String>> {
    let mut sources = Sources::default();
    let id = sources.add(PathBuf::from("Sample.mo"), text.to_owned());
    let mut names = Vec::new();
    let parsed = parse_file(&Text { id, file: sources.files()[0].clone() }, bodies)
        .and_then(|file| file.classes.iter().try_for_each(|class| visit(class, &mut names)));
    if let Err(error) = &parsed {
        let span = error.labels.first().expect("a syntax error has a place").span;
        assert!(text.get(span.start as usize..span.end as usize).is_some(), "{span:?} is no part of the text");
    }
    parsed.map(|()| names)
}

fn visit(class: &Class, names: &mut Vec<String>) -> Result<()> {
    class.annotation()?;
    let ClassKind::Long { body, .. } = &class.kind else { return Ok(()) };
    body.get()?.elements.iter().try_for_each(|element| {
        names.push(format!("{}.{}", class.name, element.name()));
        if let ElementKind::Class(inner) = &element.kind { visit(inner, names) } else { Ok(()) }
    })
}

fn check(text: &str) {
    let (now, later) = (outline(text, Bodies::Now), outline(text, Bodies::OnDemand));
    assert_eq!(now.ok(), later.ok(), "{text}");
}

#[test]
fn the_sample_is_valid() {
    let names = outline(SAMPLE, Bodies::OnDemand).unwrap();
    assert_eq!(names, ["P.E", "P.M", "M.k", "M.'end é'", "P.f", "f.x"]);
}

#[test]
fn a_no_break_space_is_named() {
    let fault = outline("model\u{a0}M end M;", Bodies::Now).unwrap_err();
    assert!(format!("{fault:?}").contains("special space"), "{fault:?}");
}

#[test]
fn a_text_can_end_anywhere() {
    SAMPLE.char_indices().for_each(|(end, _)| check(&SAMPLE[..end]));
}

proptest! {
    #![proptest_config(Config { cases: 3000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn edited_models(edits in prop::collection::vec((any::<Index>(), 0..3usize, select(tokens())), 1..4)) {
        let mut text = tokens();
        for (place, removed, token) in edits {
            let at = place.index(text.len() - 2);
            text.splice(at..at + removed, (removed < 2).then_some(token));
        }
        check(&text.join(" "));
    }

    #[test]
    fn arbitrary_characters(characters in prop::collection::vec(any::<char>(), 0..40)) {
        check(&format!("model M {} end M;", String::from_iter(characters)));
    }
}
