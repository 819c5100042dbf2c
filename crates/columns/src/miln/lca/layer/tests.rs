//! A sketched layer against a plain one.

use super::{super::directions::Directions, *};

/// Trains a sketched layer beside a plain one, and returns whether it kept its sketch.
fn keeps_its_sketch(kind: &Lca, pixel: impl Fn(f32) -> f32) -> bool {
    const INPUTS: usize = 400;
    let mut layers = [false, true].map(|feeds_back| {
        let mut layer = Layer::new(kind, INPUTS, false);
        layer.add(Key::new(1), feeds_back);
        layer
    });
    let is_sketched = |layer: &Layer| matches!(layer.lobes[0].directions, Directions::Sketched(_));
    assert_eq!(layers.each_ref().map(is_sketched), [true, false]);
    let mut random = Key::new(2).stream();
    let mut draw = |count| (0..count).map(|_| random.draw().uniform() as f32).collect::<Vec<_>>();
    let patterns: Vec<_> = (0..60).map(|_| draw(INPUTS)).collect();
    for sample in 0..1500 {
        let input: Vec<_> = zip(&patterns[sample % 60], draw(INPUTS))
            .map(|(a, b)| pixel(0.7 * a + 0.3 * b))
            .collect();
        let [above, beside] =
            [0.3, -0.05].map(|gain| draw(kind.units).iter().map(|x| gain * x).collect::<Vec<_>>());
        let context = Context {
            above: (sample % 3 > 0).then_some((0.4, &above)),
            beside: (sample % 2 > 0).then_some(&beside),
        };
        let [sketched, plain] = layers.each_mut().map(|layer| {
            layer.reset();
            layer.listen(0, &mut [0.0; INPUTS], |lines| lines.copy_from_slice(&input)).unwrap();
            layer.match_inputs(0..1);
            layer.compete(0, context);
            let matches = (sample % 500 == 0).then(|| layer.matches(0));
            let output: Vec<_> = layer.responses[0].output.iter().collect();
            assert!(layer.learn(0, 0.0).is_none());
            (output, matches)
        });
        assert_eq!(sketched, plain, "sample {sample}");
        assert!(sample < kind.units || !plain.0.is_empty());
    }
    let [sketched, plain] = layers.each_ref().map(|layer| {
        (0..kind.units * INPUTS).map(|at| layer.lobes[0].weight(at / INPUTS, at % INPUTS))
    });
    assert!(sketched.eq(plain));
    is_sketched(&layers[0])
}

#[test]
fn a_sketch_changes_no_bit_and_goes_if_it_cannot_tell_neurons_apart() {
    let tuned =
        Lca { units: 330, winners: Some(4), learners: Some(1), neighbours: 0.0, ..Lca::default() };
    assert!(keeps_its_sketch(&tuned, |x| (x - 0.6).max(0.0)));
    let signed =
        Lca { centre: true, sign_free: true, neighbours: 1.0, learners: Some(3), ..tuned.clone() };
    keeps_its_sketch(&signed, |x| x);
    assert!(!keeps_its_sketch(&tuned, |x| 100.0 + x));
}
