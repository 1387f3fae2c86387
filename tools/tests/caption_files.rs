//! Captions read the same however they were saved.

use edgecap_tools::captions;

/// Each photo's name and captions.
fn read(bytes: impl AsRef<[u8]>) -> Result<Vec<(String, Vec<String>)>, String> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, bytes).unwrap();
    let examples =
        captions::read(file.path(), ".".as_ref()).map_err(|error| format!("{error:#}"))?;
    Ok(examples
        .into_iter()
        .map(|e| (e.path.file_name().unwrap().to_str().unwrap().into(), e.texts))
        .collect())
}

#[test]
fn every_layout_gives_the_same_captions() {
    let expected = vec![
        ("a.jpg".into(), vec!["A café, closed".into(), "A door".into()]),
        ("b c.PNG".into(), vec!["A dog".into()]),
    ];
    for text in [
        r#"{"images": [{"id": 1, "file_name": "a.jpg"}, {"id": "2", "file_name": "b c.PNG"}, {"id": 3, "file_name": "d.jpg"}],
            "annotations": [{"image_id": "1", "caption": "A café, closed"}, {"image_id": 2, "caption": "A dog"},
              {"image_id": 1, "caption": "A door"}, {"image_id": 1, "caption": null}, {"image_id": 3, "caption": " . "}]}"#,
        "file_name,caption\na.jpg,\"A café, closed\"\nb c.PNG,A dog\na.jpg,A door\n",
        "\nImage , Caption ,\n\na.jpg,\"A café, closed\",\n,,\n a.jpg , A door\nb c.PNG,A dog\nd.jpg,",
        "image,caption,\na.jpg,A café, closed\na.jpg,A door\nb c.PNG,A dog\n",
        "sep=;\nid;text;path\n1;A café, closed;a.jpg\n2;A door;a.jpg\n3;A dog;b c.PNG\n",
        "image_name| comment_number| comment\na.jpg| 0| A café, closed\na.jpg| 1| A door\nb c.PNG| 0| A dog",
        "photo\tcaption_1\tcaption_2\na.jpg\tA café, closed\tA door\nb c.PNG\tA dog\t\n",
        "a.jpg#0\tA café, closed\na.jpg#1\tA door\nb c.PNG#0\tA dog\n",
        "a.jpg,A café, closed\na.jpg,A door\nb c.PNG,A dog\n",
        "{\"file_name\": \"a.jpg\", \"text\": [\"A café, closed\", \"A door\"]}\n\n{\"file_name\": \"b c.PNG\", \"text\": \"A dog\"}\n",
        r#"[{"image": "a.jpg", "caption": "A café, closed"}, {"image": "a.jpg", "caption": "A door"}, {"image": "b c.PNG", "caption": "A dog"}]"#,
    ] {
        let utf16 =
            Vec::from_iter(format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes));
        let others = [
            format!("\u{feff}{text}"),
            text.replace('\n', "\r\n"),
            text.replace('\n', "\r"),
            text.replace('é', "e\u{301}"),
        ];
        for bytes in [text.into(), utf16].into_iter().chain(others.map(Vec::from)) {
            assert_eq!(read(&bytes), Ok(expected.clone()), "{}", String::from_utf8_lossy(&bytes));
        }
    }
}

#[test]
fn what_is_ambiguous_or_broken_is_named() {
    for (bytes, cause) in [
        (&b"image,caption\na.jpg,A caf\xe9\n"[..], "not in UTF-8"),
        (b"left,right\n1,2\n", "should name the columns"),
        (b"caption,image\nA dog, asleep,a.jpg\n", "line 2 has 3 fields"),
        (b"image\tcaption\na.jpg\t\"Stop, it says\nb.jpg\tA dog\n", "line 2 opens a quote"),
        (b"image,caption\n,A dog\n", "line 2 names no photo"),
        (b"{\"caption\": \"A dog\"}", "record 1 has no `file_name`"),
        (b"{\"images\": [], \"annotations\": [{\"image_id\": 7, \"caption\": \"A dog\"}]}", "id 7"),
        (b"{\"images\": [], \"annotations\": [{\"image_id\": 7, \"bbox\": []}]}", "has a `caption`"),
        (b"{\"images\": [{\"id\": 1, \"file_name\": \"a\"}, {\"id\": \"1\", \"file_name\": \"b\"}], \"annotations\": []}", "two images"),
        (b"{\"images\": [", "line 1"),
    ] {
        let message = read(bytes).unwrap_err();
        assert!(message.contains(cause), "{message}");
    }
}

#[test]
fn a_photo_is_found_however_its_accents_are_composed() {
    let (composed, decomposed) = ("café.jpg", "cafe\u{301}.jpg");
    for (on_disk, listed) in [(composed, decomposed), (decomposed, composed)] {
        let folder = tempfile::tempdir().unwrap();
        let list = folder.path().join("captions.csv");
        std::fs::write(folder.path().join(on_disk), "pixels").unwrap();
        std::fs::write(&list, format!("image,caption\n{listed},A door")).unwrap();
        let examples = captions::read(&list, folder.path()).unwrap();
        assert_eq!(std::fs::read(&examples[0].path).unwrap(), b"pixels");
    }
}
