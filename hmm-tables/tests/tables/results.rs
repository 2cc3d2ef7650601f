//! Filtering, forecasts, the input's own columns, summaries and pictures.

use crate::*;
use hmm_tables::Keep;

#[test]
fn filtering_gives_the_last_posterior_of_each_beginning() {
    let model = model(ANIMAL);
    let table = text(Table::Frames(None), &model, &model.sample(1, 12, 1).unwrap().0);
    let filtered = model.filter(&read_for(&model, &table).unwrap()).unwrap();
    let mut total = 0.0;
    for frame in 0..12 {
        let beginning: String = table.split_inclusive('\n').take(frame + 2).collect();
        let seen = model.posteriors(&read_for(&model, &beginning).unwrap()).unwrap();
        assert_close(filtered.states.row(frame), seen.states.map(f64::from).row(frame), 1e-5);
        total += filtered.values[(frame, 0)];
        assert_close(&[total], &seen.log_likelihoods, 1e-5);
    }
}

#[test]
fn a_forecast_mixes_the_states_and_tends_to_the_long_run() {
    let model = model(PLANE);
    let data = read_for(&model, "sequence,x,y\na,6,-3\nb,6,-3\nb,0,0\n").unwrap();
    let forecast = model.forecast(&data, 60).unwrap();
    assert_eq!(forecast.names, ["x", "x_sd", "y", "y_sd"]);
    assert_close(forecast.states.row(0), &[0.2, 0.8], 1e-6);
    assert_close(&forecast.values.row(0)[..2], &[4.8, (0.2 + 0.8 * 2.0 + 0.16 * 36.0f64).sqrt()], 1e-6);
    assert_close(forecast.states.row(119), &[2.0 / 3.0, 1.0 / 3.0], 1e-6);
    assert_close(&model.filter(&data).unwrap().values.row(2)[1..], forecast.values.row(60), 1e-12);
    let table = text(Table::Forecast(&forecast), &model, &data);
    assert!(
        table.starts_with("sequence,frame,state,p_0,p_1,x,x_sd,y,y_sd\na,1,1,") && table.contains("\nb,2,0,"),
        "{table}"
    );
}

#[test]
fn results_carry_the_inputs_columns_in_its_order() {
    let model = model(PLANE);
    let table = "day;sequence;x;y;state\n1.3.2024;a;0,5;0;\"two\nlines\"\n1.3.2024;b;6;-3;=cmd\n2.3.2024;a;NA;0,25;\n";
    let decode = |keep| {
        let options = model.read_options(ReadOptions { keep, ..ReadOptions::default() });
        let data = Dataset::from_bytes("data.csv", table.as_bytes(), &options).unwrap();
        text(Table::States(&model.viterbi(&data).unwrap().states), &model, &data)
    };
    let whole = "day,sequence,x,y,state,hmm_state\n1.3.2024,a,0.5,0,\"two\nlines\",0\n1.3.2024,b,6,-3,'=cmd,1\n2.3.2024,a,NA,0.25,,0\n";
    assert_eq!(decode(Keep::All), whole);
    let days = "sequence,frame,day,state\na,0,1.3.2024,0\nb,0,1.3.2024,1\na,1,2.3.2024,0\n";
    assert_eq!(decode(Keep::Columns(vec!["Day".into()])), days);
}

#[test]
fn summaries_set_the_states_side_by_side() {
    insta::assert_snapshot!([ANIMAL, PLANE, WEATHER].map(|json| model(json).summary(None)).join("\n"));
}

#[test]
fn a_picture_keeps_names_as_text_and_stays_small() {
    let model = model(&ANIMAL.replace("rest", "<b>&rest"));
    for length in [1, 300, 50_000] {
        let (data, states) = model.sample(2, length, 1).unwrap();
        let svg = Table::States(&states).to_svg(&model, &data).unwrap();
        assert!(
            svg.contains("&lt;b&gt;&amp;rest")
                && svg.contains(">field<")
                && !svg.contains("NaN")
                && !svg.contains("inf")
        );
        assert!(svg.len() < 4 << 20, "{}", svg.len());
    }
}
