// Counts words on several threads, through trait objects, and recovers from panics.
use std::collections::BTreeMap;
use std::io::Read;
use std::{panic, thread};

fn count(text: &[u8], fold: &dyn Fn(u8) -> u8) -> BTreeMap<Vec<u8>, usize> {
    let mut counts = BTreeMap::new();
    for word in text.split(|byte| !byte.is_ascii_alphabetic()).filter(|word| word.len() > 3) {
        *counts.entry(word.iter().map(|&byte| fold(byte)).collect()).or_insert(0) += 1;
    }
    counts
}

fn main() {
    let mut text = Vec::new();
    std::io::stdin().read_to_end(&mut text).unwrap();
    panic::set_hook(Box::new(|_| {}));
    let folds: [fn(u8) -> u8; 3] = [|byte| byte, |byte| byte | 0x20, |byte| 200 / (byte % 8)];
    let threads = folds.map(|fold| {
        let text = text.clone();
        thread::spawn(move || count(&text, &fold))
    });
    for thread in threads {
        println!("{:?}", thread.join().map(|counts| (counts.len(), counts.into_values().max())).ok());
    }
}
